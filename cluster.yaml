# An autoscaling AWS cluster: a CPU head, and spot GPU workers from zero. The guide is docs/clusters.md.
# Before `ray up`, set the ImageId and make the two instance profiles.
cluster_name: genes
max_workers: 8
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false # else `ray down` only stops the nodes, and their disks stay billed

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py314-cu130 # torch brings its own CUDA 13 libraries, which need driver 580 or newer
  container_name: genes
  pull_before_run: true
  run_options:
    - --ulimit nofile=65536:65536
    - --env GENES_PRESET=gpu # the head has no GPU to tell by
    - --env RAY_USAGE_STATS_ENABLED=0

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # it runs drivers, and no models
    node_config:
      InstanceType: m6i.2xlarge
      ImageId: &image ami-REPLACE # your region's Deep Learning Base OSS Nvidia Driver GPU AMI (Ubuntu)
      IamInstanceProfile: {Name: genes-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  gpu_worker:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge # one L4 with 24 GB, which has bfloat16
      ImageId: *image
      IamInstanceProfile: {Name: genes-worker} # workers write to the run folder themselves
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings: *disk

file_mounts:
  /home/ray/genes: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

initialization_commands: []
setup_commands:
  - cp -r /home/ray/genes /tmp/genes && pip install -c /tmp/genes/constraints.txt /tmp/genes && rm -r /tmp/genes
head_setup_commands:
  - pip install -c /home/ray/genes/constraints.txt boto3
worker_setup_commands: []

# The dashboard and the Jobs API listen on the head's loopback: reach them with `ray dashboard cluster.yaml`.
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --object-manager-port=8076 --autoscaling-config=~/ray_bootstrap_config.yaml --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats
