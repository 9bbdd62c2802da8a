#!/usr/bin/env bash
# check-dumps.sh FOLDER ARCH FLAGS... compiles the problem of `chert-gen FLAGS` anew from each dump.
# A dump of tiles, or a later one, must give the same object and launches. An earlier one may give
# others, since planning then runs on a rewritten problem, but they must be right.
set -euo pipefail
folder=$1 arch=$2
shift 2
rm -rf "$folder"
mkdir -p "$folder"
cd "$folder"

chert-gen --arch "$arch" "$@" -o problem.mlir
chert-opt -c problem.mlir --mlir-print-ir-after-all --mlir-print-ir-tree-dir=dumps -o /dev/null
# Launches name places in the file that was compiled.
translate() { chert-translate "$1" | sed 's/, source = \[[^]]*\]//' > "$2"; }
translate problem.mlir whole.mlir
# Only AMD code runs without a GPU. For other chips, then, every dump must give the same program.
if [[ $arch == gfx* ]]; then chert-verify whole.mlir; fi

tiled=false previous=/dev/null
for dump in $(find dumps -mindepth 2 -maxdepth 2 -type f | sort -V); do
  if [[ $dump == *_rock-to-tile.mlir ]]; then tiled=true; fi
  # The first line names the pass. Most passes leave most problems as they are.
  if cmp -s <(tail -n +2 "$dump") <(tail -n +2 "$previous"); then continue; fi
  previous=$dump
  echo "$dump"
  translate "$dump" resumed.mlir
  if $tiled || [[ $arch != gfx* ]]; then
    cmp whole.mlir resumed.mlir
  elif ! cmp -s whole.mlir resumed.mlir; then
    chert-verify resumed.mlir
  fi
done
$tiled
