import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as sealpost from "sealpost";
import { checks } from "./checks.js";

const vectors = JSON.parse(readFileSync(new URL("../../core/tests/vectors.json", import.meta.url), "utf8"));

for (const [name, check] of checks(sealpost, vectors)) test(name, check);
