// Edge runtimes refuse to compile bytes. Their bundlers turn an imported .wasm file into a module instead.
import compiled from "sealpost:compiled";

export function compile(): WebAssembly.Module {
  // Next.js compiles it outside its sandbox, where it fails the bindings' instanceof and is taken for bytes.
  return compiled instanceof WebAssembly.Module
    ? compiled
    : Object.setPrototypeOf(compiled, WebAssembly.Module.prototype);
}
