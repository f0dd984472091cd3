import bundled from "../../../bundled.js";

export default async function handler(_request, response) {
  response.json(await (await bundled.fetch()).json());
}
