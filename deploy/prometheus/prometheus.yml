# An example: add the rule file and the job to your own configuration.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - ipcscope.rules.yml

scrape_configs:
  - job_name: ipcscope
    static_configs:
      - targets: ['gpu-1.example.org:9477', 'gpu-2.example.org:9477']
