#!/bin/bash
# Ends a worker that has lost its head, since nothing else would. A worker's raylet exits
# when the head stops answering. A new worker gets an hour to start one.
(
  minutes=60
  while ((minutes-- > 0)); do
    sleep 60
    pgrep --exact --runstates D,R,S raylet >/dev/null && minutes=10
  done
  shutdown -h now
) &
