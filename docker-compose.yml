# cp .env.example .env, fill in the Slack tokens, then: docker compose up -d
services:
  bot:
    build: .
    env_file:
      - path: .env
        required: false
    environment:
      ORGMEM_REDIS_URL: redis://redis:6379
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      redis:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 60s # turns in flight are finished first
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

  # No published port: whoever reaches Redis is an admin of everything in it.
  redis:
    image: redis:8
    command: >-
      redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
      --save "" --slowlog-log-slower-than -1
    volumes:
      - memory:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
    restart: unless-stopped

volumes:
  memory:
