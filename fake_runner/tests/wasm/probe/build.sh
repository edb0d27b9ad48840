#!/bin/sh
set -eu
here=$(dirname "$0")
examples=$here/../../../../examples/actors

"$examples/wit.sh" wit
cat >wit/probe.wit <<'END'
package wasmkeep:actor@0.2.0;

world probe {
  include actor;
  import wasi:cli/environment@0.2.12;
  import wasi:filesystem/preopens@0.2.12;
  import wasi:sockets/tcp-create-socket@0.2.12;
}
END
cp "$here/probe.js" "$examples/orders/http.js" "$examples/orders/sql.js" .
jco componentize probe.js --wit wit --world-name probe \
    --backend quickjs --backend-qjs-disable-async -o probe.wasm
