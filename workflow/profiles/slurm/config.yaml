# Give it as --profile. Each rule asks for its own cores, memory and time.
executor: slurm
jobs: 100
local-cores: 1
# A second try gets twice the memory and time.
retries: 1
keep-going: true
# Seconds for an output to show on a shared file system.
latency-wait: 60

# If the cluster has no defaults for these:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
