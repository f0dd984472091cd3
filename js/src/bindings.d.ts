// What the build supplies. It is declared here so that the source type-checks without a Rust toolchain.

/** wasm-bindgen's face on wasm/src/lib.rs, which documents it. A refusal is thrown as a string. */
declare module "sealpost:bindings" {
  export function initSync(options: { module: WebAssembly.Module }): { memory: WebAssembly.Memory };
  /** Only with the `page` feature. */
  export function read_saved(bytes: Uint8Array, hasBody: boolean): string;
  export class Slot {
    load(scheme: string, tolerance?: number, header?: string, endpointId?: string): void;
    add_secret(secret: string): void;
    add_raw_key(bytes: Uint8Array): void;
    inbox(): number;
    header_names(isWide: boolean): string;
    reject(now: number): string | undefined;
    receive(now: number): string;
    explain(now: number): string;
    sign(id: string, timestamp: number): string;
    challenge_response(challenge: string): string;
    check_challenge_response(challenge: string, response: string): boolean;
  }
}

/** One of the files in module/, by the runtime. */
declare module "sealpost:module" {
  export function compile(): WebAssembly.Module;
}

declare module "sealpost:base64" {
  const base64: string;
  export default base64;
}

declare module "sealpost:compiled" {
  const compiled: WebAssembly.Module;
  export default compiled;
}
