# PLAIT_GPUS_PER_WORKER=1 docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build
x-gpu: &gpu
  image: plait:0.1.0-gpu
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

services:
  index: *gpu
  ray-worker:
    <<: *gpu
    build: {context: .., dockerfile: deploy/Dockerfile, target: gpu}
