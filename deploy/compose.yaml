# docs/serve.md says how to use this.
name: handflow
services:
  handflow:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    init: true
    # The folder, since an editor that replaces the file would leave the container with the old one.
    volumes:
      - ./config:/config:ro
      - home:/home/handflow # It remembers which cameras are paused.
    env_file:
      - path: secrets.env
        required: false
    # For the feed, with listen = "0.0.0.0:8765" and a token:
    # ports: ["127.0.0.1:8765:8765"]
    # For a camera that is plugged in:
    # devices: ["/dev/video0"]

volumes:
  home:
