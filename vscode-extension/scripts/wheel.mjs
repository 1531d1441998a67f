// Builds the server's wheel into dist/wheel, for the extension to carry.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";

const folder = "dist/wheel";
const byPip = ["-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ".."];
const builders = [
  ["uv", ["build", "--quiet", "--wheel", "--out-dir", folder, ".."]],
  ["python3", byPip],
  ["python", byPip],
];

rmSync(folder, { recursive: true, force: true });
for (const [program, words] of builders) {
  const { error, status } = spawnSync(program, words, { stdio: "inherit" });
  if (error === undefined) process.exit(status ?? 1);
}
console.error("Building the server's wheel needs uv, or Python 3.11 or later with pip.");
process.exit(1);
