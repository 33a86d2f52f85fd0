# HTTPS for agents, and for Slack over HTTP. Point a DNS name at this machine, open ports 80 and
# 443, put ORGMEM_DOMAIN=memory.example.com in .env, then:
#   docker compose -f docker-compose.yml -f docker-compose.tls.yml up -d
services:
  bot:
    environment:
      ORGMEM_PUBLIC_URL: https://${ORGMEM_DOMAIN:?set it in .env}
      # Only Caddy and this machine reach the bot, so it can believe who Caddy says is calling.
      FORWARDED_ALLOW_IPS: "*"

  caddy:
    image: caddy:2
    configs:
      - source: caddyfile
        target: /etc/caddy/Caddyfile
    ports:
      - 80:80
      - 443:443
    volumes:
      - certificates:/data
    depends_on: [bot]
    restart: unless-stopped
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: [no-new-privileges:true]

configs:
  caddyfile:
    content: |
      {
        admin off
        # A failed request is logged with its address, which can hold a key.
        log {
          format filter {
            request>uri delete
            request>headers delete
          }
        }
      }
      ${ORGMEM_DOMAIN} {
        header Strict-Transport-Security max-age=31536000
        respond /metrics* 404
        reverse_proxy bot:8080
      }

volumes:
  certificates:
