import express from "express";
import { Webhook, WebhookVerificationError } from "sealpost";

const webhook = new Webhook(process.env.WEBHOOK_SECRET ?? "");
const app = express();

// This route comes before express.json(), which would use up the raw body.
app.post("/webhooks", async (request, response, next) => {
  try {
    const message = await webhook.verifyRequest(request);
    response.json({ received: message.id, event: message.json() });
  } catch (error) {
    if (error instanceof WebhookVerificationError) response.status(400).send(error.code);
    else next(error);
  }
});
app.use(express.json());

export default app; // app.listen(3000)
