#!/usr/bin/env bash
# A private Slurm of one node, on loopback, as root. It reads nothing under /etc.
# Usage: PORT=N slurm.sh up|down DIR, where DIR is absolute and ports N and N+1 are free.
# Clients need SLURM_CONF=DIR/slurm.conf.
set -euo pipefail
D=${2:?usage: slurm.sh up|down DIR}; PORT=${PORT:-16817}; export SLURM_CONF=$D/slurm.conf
if [ "${1:-up}" = down ]; then
  if [ -f "$D/slurmctld.pid" ]; then
    scancel --partition=main || true
    for _ in $(seq 50); do [ -z "$(squeue -h)" ] && break; sleep 0.2; done
  fi
  for n in slurmd slurmctld munged; do
    p=$(cat "$D/$n.pid" 2>/dev/null) || continue
    if grep -qaF "$D/" "/proc/$p/cmdline" 2>/dev/null; then
      kill "$p"
      for _ in $(seq 100); do kill -0 "$p" 2>/dev/null || break; sleep 0.1; done
    fi
    rm -f "$D/$n.pid"
  done
  exit 0
fi
mkdir -p "$D"/{state,spool}; chmod 755 "$D"
[ -f "$D/munge.key" ] || mungekey --create --keyfile="$D/munge.key"
H=$(hostname -s)
cat > "$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=$H(127.0.0.1)
SlurmctldPort=$PORT
SlurmdPort=$((PORT + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$D/munge.sock
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool
SlurmctldPidFile=$D/slurmctld.pid
SlurmdPidFile=$D/slurmd.pid
SlurmctldLogFile=$D/slurmctld.log
SlurmdLogFile=$D/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
JobCompType=jobcomp/filetxt
JobCompLoc=$D/jobcomp.txt
MaxArraySize=6
MailProg=/bin/true
KillWait=2
ReturnToService=2
NodeName=$H NodeAddr=127.0.0.1 CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
EOF
munged --key-file="$D/munge.key" --socket="$D/munge.sock" --pid-file="$D/munged.pid" \
  --log-file="$D/munged.log" --seed-file="$D/munged.seed"
slurmctld -f "$SLURM_CONF"
slurmd -f "$SLURM_CONF"
for _ in $(seq 150); do
  [ "$(sinfo -h -o %T 2>/dev/null)" = idle ] && { echo "export SLURM_CONF=$SLURM_CONF"; exit 0; }
  sleep 0.2
done
tail "$D"/*.log >&2; exit 1
