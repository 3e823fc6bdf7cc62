#!/usr/bin/env bash
# Installs what the live tests and the linters need, on Debian or Ubuntu, as root, with micromamba and npm on PATH.
# Everything but the system packages goes into $INQUEST_LIVE. With `bench`, also what the benchmarks need.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
live=${INQUEST_LIVE:-$HOME/.cache/inquest-live}
mkdir -p "$live/model"

packages=(bubblewrap cron python3-venv tmux chromium fonts-dejavu-core slurmctld slurmd slurm-client munge iproute2 time
  firefox-esr poppler-utils openssl socat ngspice r-base-core lammps openmpi-bin zstd default-jdk-headless openssh-server)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

conda() { [ -x "$live/$1/bin/$2" ] || micromamba create -q -y -p "$live/$1" -c conda-forge "${@:3}"; }
conda actionlint actionlint actionlint
conda mdbook mdbook mdbook
conda model/llama llama-server 'llama.cpp=*=cpu*'
conda conda python3 python=3.12 six
conda octave octave-cli octave

[ -x "$live/venv/bin/pip" ] || python3 -m venv "$live/venv"
"$live/venv/bin/pip" install -q ruff mypy numpy scipy scikit-learn optuna SALib pytest pandas matplotlib nbclient ipykernel gguf huggingface_hub rocrate distributed dask-jobqueue cryptography 'mcp==2.4.*'

[ -x "$live/agents/node_modules/.bin/codex" ] ||
  npm install --silent --no-audit --prefix "$live/agents" @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3

[ -f "$live/axe/node_modules/axe-core/axe.min.js" ] || npm install --silent --no-audit --prefix "$live/axe" axe-core@4.14.1

if [ ! -f "$live/model/smol.gguf" ]; then
  "$live/venv/bin/python" "$here/smollm2_gguf.py" "$live/model/smol.partial"
  mv "$live/model/smol.partial" "$live/model/smol.gguf"
fi

if [ "${1:-}" = bench ] && [ ! -x "$live/simjecture/bin/simjecture" ]; then
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends parallel
  "$live/venv/bin/pip" install -q 'hyperqueue==0.27.*' cmaes
  python3 -m venv "$live/simjecture"
  "$live/simjecture/bin/pip" install -q simjecture==0.1.1
fi

if [ "${1:-}" = bench ] && [ ! -x "$live/snakemake/bin/snakemake" ]; then
  python3 -m venv "$live/snakemake"
  "$live/snakemake/bin/pip" install -q 'snakemake==9.27.*'
fi
