// Builds wasm/ into build/wasm, setting up a Rust toolchain for WebAssembly if there is none.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const JS = fileURLToPath(new URL("..", import.meta.url));
export const ROOT = join(JS, "..");
export const BINDINGS = join(JS, "build/wasm/sealpost_wasm.js");
export const MODULE = join(JS, "build/wasm/sealpost_wasm_bg.wasm");

const TARGET = "wasm32-unknown-unknown";
const CONDA_RUST = "1.96.0";
const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "sealpost");

/**
 * @param {string[]} features Of sealpost-wasm.
 * @returns {void}
 */
export function buildWasm(features) {
  const folder = join(process.env.CARGO_TARGET_DIR ?? join(ROOT, "target"), "npm");
  const sources = join(process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "registry/src");
  // First, so that the sources are there to be named below.
  run("cargo", ["build", "--quiet", "--locked", "--package=sealpost-bindgen"]);
  const flags = [
    "-Ctarget-feature=+simd128",
    // LLVM's usual inlining adds a tenth to the size and nothing to the speed.
    "-Cllvm-args=-inline-threshold=30",
    "-Cllvm-args=-inlinehint-threshold=100",
    "-Clink-arg=-zstack-size=131072",
    // Panic locations would otherwise carry the builder's home folder and registry into the package.
    ...(existsSync(sources) ? readdirSync(sources) : []).map(
      (name) => `--remap-path-prefix=${join(sources, name)}=`,
    ),
  ];
  const build = ["build", "--locked", "--package=sealpost-wasm", "--profile=wasm", `--target=${TARGET}`];
  run("cargo", [...build, `--target-dir=${folder}`, `--features=${features}`], {
    ...toolchain(),
    CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f"),
  });
  const built = join(folder, TARGET, "wasm/sealpost_wasm.wasm");
  run("cargo", ["run", "--quiet", "--locked", "--package=sealpost-bindgen", "--", built, join(MODULE, "..")]);
}

/**
 * The environment in which cargo can build for WebAssembly: rustup's, else conda-forge's.
 * @returns {NodeJS.ProcessEnv}
 */
export function toolchain() {
  const prefix = join(CACHE, `rust-wasm-${CONDA_RUST}`);
  const conda = { PATH: join(prefix, "bin") + delimiter + process.env.PATH };
  if (hasTarget({})) return {};
  if (hasTarget(conda)) return conda;

  // Behind some firewalls rustup hangs, so it gets little time when there is another way.
  const hasConda = spawnSync("micromamba", ["--version"]).status === 0;
  spawnSync("rustup", ["target", "add", TARGET], {
    stdio: ["ignore", 2, 2],
    timeout: hasConda ? 15_000 : 600_000,
  });
  if (hasTarget({})) return {};
  if (!hasConda) {
    throw new Error(`No Rust for WebAssembly: run "rustup target add ${TARGET}", or install micromamba.`);
  }
  const packages = [`rust=${CONDA_RUST}`, `rust-std-${TARGET}=${CONDA_RUST}`];
  run("micromamba", [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    prefix,
    "--channel",
    "conda-forge",
    ...packages,
  ]);
  return conda;
}

/**
 * Output goes to stderr, since `npm pack` prints the tarball's name on stdout.
 * @param {string} command
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 * @returns {void}
 */
export function run(command, args, env) {
  execFileSync(command, args, { cwd: ROOT, env: { ...process.env, ...env }, stdio: ["ignore", 2, 2] });
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @returns {boolean}
 */
function hasTarget(env) {
  const args = ["--print", "target-libdir", "--target", TARGET];
  const { status, stdout } = spawnSync("rustc", args, { env: { ...process.env, ...env }, encoding: "utf8" });
  return status === 0 && existsSync(stdout.trim());
}
