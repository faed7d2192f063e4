// Burns CPU time in compiled JavaScript. The argument is the number of rounds.
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function rounds(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum += fibonacci(28);
  return sum;
}

console.log(rounds(Number(process.argv[2])));
