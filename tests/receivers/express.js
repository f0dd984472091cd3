// Express with the official `standardwebhooks`, over TLS. It answers 204 to what verifies with the keys in
// keys.json, and 401 to the rest.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";

import express from "express";
import { Webhook, WebhookAsymmetric, WebhookVerificationError } from "standardwebhooks";

function verifier() {
  const { secrets, endpoint_id: endpointId } = JSON.parse(readFileSync("keys.json", "utf8"));
  return endpointId ? new WebhookAsymmetric(endpointId, secrets) : new Webhook(secrets[0]);
}

const app = express();
app.post("/", express.raw({ type: "application/json", limit: "2mb" }), (request, response) => {
  const challenge = request.get("webhook-challenge");
  if (challenge) {
    return response.set("webhook-challenge-response", verifier().endpointVerificationResponse(challenge)).end();
  }
  try {
    verifier().verify(request.body, request.headers);
    response.sendStatus(204);
  } catch (error) {
    if (!(error instanceof WebhookVerificationError)) throw error;
    response.status(401).send(error.message);
  }
});

const server = createServer({ cert: readFileSync("cert.pem"), key: readFileSync("key.pem") }, app);
server.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ port: server.address().port })));
