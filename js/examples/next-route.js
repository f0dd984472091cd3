// app/webhooks/route.js. It runs on Node as well: leave out the runtime line.
import { Webhook, WebhookVerificationError } from "sealpost";

export const runtime = "edge";

/**
 * @param {Request} request
 * @returns {Promise<Response>}
 */
export async function POST(request) {
  try {
    const message = await new Webhook(process.env.WEBHOOK_SECRET ?? "").verifyRequest(request);
    return Response.json({ received: message.id, event: message.json() });
  } catch (error) {
    if (error instanceof WebhookVerificationError) return new Response(error.code, { status: 400 });
    throw error;
  }
}
