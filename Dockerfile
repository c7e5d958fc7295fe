# `belay serve`, as a user with no privileges. It writes only to /data.
FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# /queue gives docker-compose.jaeger.yml a volume that the OpenTelemetry Collector's user owns.
RUN ln -s /app/dist/cli.js /usr/local/bin/belay \
  && install -d -m 700 -o node -g node /data \
  && install -d -m 700 -o 10001 -g 10001 /queue
ENV NODE_ENV=production BELAY_STATE_DIR=/data
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /data
EXPOSE 4318
HEALTHCHECK --interval=5s --timeout=3s --start-period=10s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:4318/api/health').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["belay"]
CMD ["serve", "--host", "0.0.0.0", "--port", "4318"]
