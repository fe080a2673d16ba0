# Optional: with this image, a new worker skips installing TensorFlow.
# `cryptotune cluster config` fills this in. Build it in the folder that the command writes, push
# it, and repeat the command with --image.
FROM {{ base_image }}
COPY packages /tmp/packages
RUN pip install --no-cache-dir --constraint /tmp/packages/constraints.txt \
    "/tmp/packages/{{ wheel }}[gpu,baselines]"
