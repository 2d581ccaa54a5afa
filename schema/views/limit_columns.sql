  l.memory_limit_bytes AS memory_limit_bytes,  -- In effect; NULL when unlimited or unknown
  l.memory_limit_state AS memory_limit_state,  -- set, inherited, unlimited or unknown
  l.memory_limit_cgroup AS memory_limit_cgroup,  -- The ancestor that sets an inherited limit
  l.cpu_limit_cores AS cpu_limit_cores,  -- In effect, by quota or cpuset; NULL as for memory
  l.cpu_limit_state AS cpu_limit_state,  -- set, inherited, unlimited or unknown
  l.cpu_limit_cgroup AS cpu_limit_cgroup,  -- The ancestor that sets an inherited limit
  l.vmem_limit_bytes AS vmem_limit_bytes,  -- Address space granted
  l.pids_limit AS pids_limit,  -- Tasks granted
  l.cpu_weight AS cpu_weight,  -- As the kernel has it: cpu.weight on v2, cpu.shares on v1
  l.memory_request_bytes AS memory_request_bytes,  -- Reserved by a scheduler
  l.cpu_request_cores AS cpu_request_cores,  -- Reserved by a scheduler
  l.vcores AS vcores,  -- Reserved by YARN
  l.allocated_memory_bytes AS allocated_memory_bytes,  -- The request, else its own limit; safe to sum
  l.allocated_vcores AS allocated_vcores,  -- The same for CPU
  l.allocation_basis AS allocation_basis,  -- request, none, or limit if a limit stands in for either request
