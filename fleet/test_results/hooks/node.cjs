// Makes Jest and Vitest write a JSON report. Every Node of a check loads this as it starts.
const { argv, env } = process;
const program = /\/(jest|vitest)(\.m?js)?$/.exec(argv[1] || "");
const has = (pattern) => argv.slice(2).some((each) => pattern.test(each));
const isNested = env.JEST_WORKER_ID || env.VITEST;
const decidesItself = has(/^(--json|--outputFile.*|(--reporter=)?json|--listTests|--|bench|list)$/);
// A reporter on the command line would replace those of Vitest's config.
const fs = require("fs");
const namesReporters = () =>
  fs
    .readdirSync(".")
    .some((name) => /^vite(st)?\.config\./.test(name) && /reporters/.test(fs.readFileSync(name)));

if (program && env.FLEET_REPORTS && !isNested && !decidesItself) {
  const report = `${env.FLEET_REPORTS}/jest-${process.pid}`;
  if (program[1] === "jest") {
    argv.push("--json", `--outputFile=${report}`);
  } else if (has(/^--reporter/) || !namesReporters()) {
    if (!has(/^--reporter/)) argv.push("--reporter=default");
    argv.push("--reporter=json", `--outputFile.json=${report}`);
  }
  if (env.FLEET_JEST_TESTS && !has(/^(-t|--testNamePattern)/)) {
    argv.push(`--testNamePattern=${env.FLEET_JEST_TESTS}`);
  }
}
