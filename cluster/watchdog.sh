#!/bin/bash
# Ends a worker after ten minutes without a trial, which needs nothing of the head or its autoscaler.
# A new worker gets an hour to start Ray.
has_ray() { pgrep --exact --runstates D,R,S raylet >/dev/null; }

# Ray names each process after the call that it is in, such as ray::PackTrainable.train.
has_work() {
  pgrep --full --list-full --runstates D,R,S '^ray::' |
    grep --quiet --invert-match --extended-regexp ' ray::(IDLE\w*|\w+Agent|\w+Trainable) *$'
}

(
  left=3600 started=false
  while ((left > 0)); do
    sleep 2
    ((left -= 2))
    if has_work || { ! $started && has_ray; }; then
      left=600 started=true
    fi
  done
  shutdown -h now
) &
