// `scores` is an array of whole numbers from 0 to 5000. The caller goes on using it, in order of play.
function topThree(scores) {
  return scores.sort().reverse().slice(0, 3);
}
