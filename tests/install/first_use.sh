#!/usr/bin/env bash
# A new user's first commands, in an empty folder. install.sh runs this.
set -euxo pipefail
((EUID != 0))

small=(--model gru --set last=1500 --set seeds=2
  --set 'space={optimizer: adam, activation: tanh, batch_size: 64, lookback: 1}')

if [[ -n ${FULL:-} ]]; then
  cryptotune search --study demo | tee demo.txt
else
  cryptotune search --study demo "${small[@]}" | tee demo.txt
fi
grep -q '^sim-walk.*: nothing beat no change' demo.txt
grep -Eq '^sim-pattern,gru,.*,true' cryptotune-store/runs/*/summary.csv

cryptotune search --study optuna --name preset --coin sim-pattern "${small[@]}" \
  --set space.units=8 --set trials=2 --set epochs=3 --set baselines=naive

run=cryptotune-store/runs/preset
rm -r $run/report.html $run/charts
cryptotune report preset
grep -q sim-pattern $run/report.html
test -s $run/charts/sim-pattern/optuna.png

cryptotune cluster config --bucket my-bucket --region us-east-1 --ssh-from 203.0.113.7
cryptotune cluster check
