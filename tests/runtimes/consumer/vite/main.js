import bundled from "../bundled.js";

bundled.fetch().then(async (response) => (globalThis.result = await response.json()));
