// The same file runs on Cloudflare Workers, Deno and Bun.
import { Hono } from "hono";
import { env } from "hono/adapter";
import { Webhook, WebhookVerificationError } from "sealpost";

const app = new Hono();

app.post("/webhooks", async (c) => {
  try {
    const message = await new Webhook(String(env(c).WEBHOOK_SECRET ?? "")).verifyRequest(c.req.raw);
    return c.json({ received: message.id, event: message.json() });
  } catch (error) {
    if (error instanceof WebhookVerificationError) return c.text(error.code, 400);
    throw error;
  }
});

export default app;
