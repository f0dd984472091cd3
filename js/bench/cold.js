// Prints the milliseconds from before loading the package to after its first verification.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const headers = {
  "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
  "webhook-timestamp": "1614265330",
  "webhook-signature": "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
};

const start = performance.now();
const { Webhook } = process.argv[2] === "require" ? require("sealpost") : await import("sealpost");
const webhook = new Webhook("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
webhook.verify('{"test": 2432232314}', headers, { now: new Date(1614265330000) });
const elapsed = performance.now() - start;
process.stdout.write(String(elapsed));
