# Debian's minetest-server, unchanged, as a world. The Fleet only lends its template, so it has no replicas.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: minetest
  annotations:
    fleetyard.dev/world-env: MOTD
spec:
  replicas: 0
  template:
    metadata:
      annotations:
        fleetyard.dev/sdk: none
    spec:
      ports:
        - name: game
          portPolicy: Passthrough
      lists:
        players: {capacity: 200}
      template:
        spec:
          terminationGracePeriodSeconds: 60
          containers:
            - name: game
              command: [sh, -ec]
              args:
                - |
                  export HOME="$FLEETYARD_WORLD_DIR"
                  cd "$HOME"
                  mkdir -p map/worldmods/fleetyard
                  [ -e minetest.conf ] || echo "secure.http_mods = fleetyard" >minetest.conf
                  echo "name = fleetyard" >map/worldmods/fleetyard/mod.conf

                  # Minetest answers no query, so this mod tells Fleetyard who is playing.
                  cat >map/worldmods/fleetyard/init.lua <<'END'
                  minetest.settings:set("motd", os.getenv("MOTD") or "")
                  local http = minetest.request_http_api()
                  local function tell(verb)
                    return function(player)
                      http.fetch({
                        url = os.getenv("FLEETYARD_SDK_URL") .. "/v1beta1/lists/players:" .. verb,
                        method = "POST",
                        data = minetest.write_json({value = player:get_player_name()}),
                      }, function() end)
                    end
                  end
                  minetest.register_on_joinplayer(tell("addValue"))
                  minetest.register_on_leaveplayer(tell("removeValue"))
                  END

                  exec /usr/games/minetestserver --world map --gameid minetest --config minetest.conf \
                    --port "$FLEETYARD_PORT" --logfile ''
---
apiVersion: fleetyard.dev/v1
kind: World
metadata:
  name: valley
spec:
  fleet: minetest
  capacity: 15
  sleepAfter: 5m
  env:
    - name: MOTD
      value: Welcome to the valley
