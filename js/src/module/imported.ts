// Edge runtimes refuse to compile bytes. Their bundlers turn an imported .wasm file into a module instead.
import compiled from "sealpost:compiled";

export function compile(): WebAssembly.Module {
  return compiled;
}
