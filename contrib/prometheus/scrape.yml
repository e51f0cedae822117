# Scrapes `perftop --listen 9464 -p PID`. Add the job to your own prometheus.yml.
# The figures change once for each of perftop's intervals (-d), so scrape no faster than that.
scrape_configs:
  - job_name: perftop
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:9464"]
