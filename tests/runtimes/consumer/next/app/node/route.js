import bundled from "../../../bundled.js";

export const runtime = "nodejs";
export const POST = bundled.fetch;
