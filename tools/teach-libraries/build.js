// Bundles libraries.js into the folder given, with the licence of each package that went in.
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const outdir = process.argv[2];
const { metafile } = buildSync({
  entryPoints: ["libraries.js"],
  outdir,
  entryNames: "[name].min",
  bundle: true,
  minify: true,
  format: "esm",
  metafile: true,
  banner: { js: "/* CodeMirror and uPlot, made by `make teach-libraries`. See LICENSES.txt. */" },
});

const folders = Object.keys(metafile.inputs).flatMap(path => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
const notices = [...new Set(folders)].sort().map(folder => {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`));
  return `${name} ${version}\n\n${readFileSync(`${folder}/LICENSE`, "utf8").trim()}\n`;
});
writeFileSync(`${outdir}/LICENSES.txt`, notices.join("\n----\n\n"));
