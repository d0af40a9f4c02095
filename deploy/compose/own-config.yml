# Runs your config in place of the demo. RECALLWATCH_DIR is the absolute path of a folder that holds
#   recallwatch.yml   the config
#   data/             optional: the files it reads, as data/...
#   secrets.env       optional: NAME=value lines for the config's ${NAME}
services:
  recallwatch:
    command: [run, /var/lib/recallwatch/recallwatch.yml, --listen, "0.0.0.0:21937"]
    env_file:
      - path: ${RECALLWATCH_DIR}/secrets.env
        required: false
        format: raw
    volumes:
      - type: bind
        source: ${RECALLWATCH_DIR:?set it to the folder that holds recallwatch.yml}/recallwatch.yml
        target: /var/lib/recallwatch/recallwatch.yml
        read_only: true
        bind: {create_host_path: false}
      - ${RECALLWATCH_DIR}/data:/var/lib/recallwatch/data:ro
