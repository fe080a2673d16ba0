# A Ray cluster on AWS for cryptotune: a small head, and GPU workers only while trials wait.
# `cryptotune cluster config` fills this in. Deploy stack.yaml before `ray up`.
cluster_name: {{ name | tojson }}
max_workers: {{ max_workers }}
upscaling_speed: {{ max_workers }}
idle_timeout_minutes: 2
auth_mode: token

provider:
  # Ray's provider for AWS, extended to try the Alternatives below.
  type: external
  module: cryptotune.cluster.provider.FallbackProvider
  # With no availability_zone, Ray tries each zone of the region in turn.
  region: {{ region }}
  # A stopped node's disk would still be paid for.
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: {{ image | tojson }}
  container_name: cryptotune
  pull_before_run: false
  run_options:
    - --ulimit nofile=65536:65536
    - --env RAY_USAGE_STATS_ENABLED=0
    - --env AWS_DEFAULT_REGION={{ region }}
    - --env AWS_METADATA_SERVICE_TIMEOUT=10
    - --env CRYPTOTUNE_STORE={{ store }}

head_node_type: head
available_node_types:
  head:
    # One core fits the baselines. The other drives the search.
    resources: {CPU: 1}
    node_config:
      InstanceType: m5.large
      IamInstanceProfile: {Name: {{ name }}-head}
      # The stack's template holds the machine image, the disk and the security group.
      LaunchTemplate: {LaunchTemplateName: {{ name | tojson }}, Version: $Latest}
  gpu:
    min_workers: 0
    max_workers: {{ max_workers }}
    # `ray up` replaces these with the size of the first alternative that the region has.
    resources: {CPU: 4, GPU: 1}
    node_config:
      # Each worker is the first of these that AWS grants.
      Alternatives:
{% for type in gpu_types %}
        - {InstanceType: {{ type }}, InstanceMarketOptions: {MarketType: spot}}
{% endfor %}
{% for type in gpu_types if on_demand %}
        - {InstanceType: {{ type }}}
{% endfor %}
      IamInstanceProfile: {Name: {{ name }}-worker}
      LaunchTemplate: {LaunchTemplateName: {{ name | tojson }}, Version: $Latest}
      InstanceInitiatedShutdownBehavior: terminate
      UserData: |
{% filter indent(8, first=true) %}{% include "watchdog.sh" %}{% endfilter %}

file_mounts:
  /opt/cryptotune: {{ packages | tojson }}
cluster_synced_files: []

# Ray needs every list, even an empty one.
initialization_commands: []
setup_commands:
  - pip install --quiet --constraint /opt/cryptotune/constraints.txt "/opt/cryptotune/{{ wheel }}[gpu,baselines]"
  - pip install --quiet --force-reinstall --no-deps /opt/cryptotune/{{ wheel }}
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - ray stop
  # `ray up` turns the usage reports on again, whatever the container's environment says.
  - ray start --head --disable-usage-stats --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  # A worker of the type gpu offers what it has, since it may be any of the alternatives. It offers a
  # GPU even if its driver is broken, so that the search reports that at once.
  - >-
    if [ "${RAY_NODE_TYPE_NAME:-gpu}" = gpu ]; then unset RAY_OVERRIDE_RESOURCES;
    cards=$(nvidia-smi --list-gpus | grep --count ^GPU); gpus=--num-gpus=$((cards ? cards : 1)); fi;
    ray start --address=$RAY_HEAD_IP:6379 $gpus
