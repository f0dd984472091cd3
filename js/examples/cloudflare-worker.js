// Set the secret with: wrangler secret put WEBHOOK_SECRET
import { Webhook, WebhookVerificationError } from "sealpost";

export default {
  /**
   * @param {Request} request
   * @param {{ WEBHOOK_SECRET: string }} env
   * @returns {Promise<Response>}
   */
  async fetch(request, env) {
    try {
      const message = await new Webhook(env.WEBHOOK_SECRET).verifyRequest(request);
      return Response.json({ received: message.id, event: message.json() });
    } catch (error) {
      if (error instanceof WebhookVerificationError) return new Response(error.code, { status: 400 });
      throw error;
    }
  },
};
