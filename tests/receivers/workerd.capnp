using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "receiver")],
  services = [(name = "receiver", worker = (
    compatibilityDate = "2026-01-01",
    bindings = [(name = "SECRET", fromEnvironment = "SECRET")],
    modules = [
      (name = "worker.js", esModule = embed "worker.js"),
      (name = "sealpost", esModule = embed "../../js/dist/workerd.js"),
      (name = "sealpost.wasm", wasm = embed "../../js/dist/sealpost.wasm"),
    ],
  ))],
);
