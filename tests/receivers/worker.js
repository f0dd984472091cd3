// Our own package in workerd. It answers 204 to what verifies with SECRET, and 401 to the rest.
import { Webhook, WebhookVerificationError } from "sealpost";

export default {
  async fetch(request, env) {
    const scheme = new URL(request.url).pathname.slice(1);
    try {
      const message = await new Webhook(env.SECRET, { scheme }).verifyRequest(request);
      return new Response(null, { status: message.json().data.id === message.id ? 204 : 400 });
    } catch (error) {
      if (!(error instanceof WebhookVerificationError)) throw error;
      return new Response(error.code, { status: 401 });
    }
  },
};
