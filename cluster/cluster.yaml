# A Ray cluster on AWS for cryptotune: a small head, and GPU workers only while trials wait.
# `cryptotune cluster config` fills this in. Deploy stack.yaml before `ray up`.
cluster_name: {{ name | tojson }}
max_workers: {{ max_workers }}
upscaling_speed: {{ max_workers }}
idle_timeout_minutes: 2
auth_mode: token

provider:
  type: aws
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
  # Ray detects the resources of no type if the region lacks one, so those that are known are given.
{% for market in markets %}
{% for type in gpu_types %}
  {{ market }}-{{ type }}:
    min_workers: 0
    max_workers: {{ max_workers }}
    priority: {{ loop.revindex if market == "spot" else -loop.index }}
{% if type.startswith("g") and type.endswith(".xlarge") %}
    resources: {CPU: 4, GPU: 1}
{% else %}
    resources: {}
{% endif %}
    node_config:
      InstanceType: {{ type }}
      IamInstanceProfile: {Name: {{ name }}-worker}
      LaunchTemplate: {LaunchTemplateName: {{ name | tojson }}, Version: $Latest}
      InstanceInitiatedShutdownBehavior: terminate
{% if loop.first and market == "spot" %}
      UserData: &watchdog |
{% filter indent(8, first=true) %}{% include "watchdog.sh" %}{% endfilter %}
{% else %}
      UserData: *watchdog
{% endif %}
{% if market == "spot" %}
      InstanceMarketOptions: {MarketType: spot}
{% endif %}
{% endfor %}
{% endfor %}

file_mounts:
  /opt/cryptotune: {{ packages | tojson }}

# Every list is given: in place of a missing one, Ray would install its nightly build and open
# the dashboard to all addresses.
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
  - ray start --address=$RAY_HEAD_IP:6379
