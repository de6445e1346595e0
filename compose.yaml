# pertoken behind Caddy: PERTOKEN_HOST=gpu.team.example docker compose up. See docs/deployment.md.
services:
  pertoken:
    build: .
    command:
      - --public-url=https://${PERTOKEN_HOST:?set it to the name that your team will open}${PERTOKEN_PREFIX:-}/
      - --access-log=-
    environment:
      PERTOKEN_TOKEN: ${PERTOKEN_TOKEN:-}
    volumes:
      - runs:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

  caddy:
    image: caddy:2
    depends_on: [pertoken]
    ports: ["80:80", "443:443"]
    environment:
      PERTOKEN_HOST: ${PERTOKEN_HOST}
      PERTOKEN_PREFIX: ${PERTOKEN_PREFIX:-}
      PERTOKEN_TLS: ${PERTOKEN_TLS:-internal}
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    restart: unless-stopped

volumes:
  runs:
  certificates:
