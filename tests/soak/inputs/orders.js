const { execFileSync } = require('child_process');
const zlib = require('zlib');

function checksum(bytes) {
    let sum = 0;
    for (let i = 0; i < bytes.length; i++) sum = (sum * 31 + bytes[i]) | 0;
    return sum;
}

const text = Buffer.from(JSON.stringify(Array.from({ length: 50000 }, (_, id) => ({ id }))));
let total = 0;
for (let round = 0; round < 300; round++) total ^= checksum(text) + round;
zlib.gzip(text, (error, packed) => console.log(total, error, packed.length, `${execFileSync('echo', ['child'])}`));
