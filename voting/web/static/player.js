// Each medium brings a player: a template under templates/players, and a script here whose default export is a class.
//
// Its options, all optional:
//   onTime(side, seconds)            time that counts towards a vote
//   onTry(side, seconds)             time spent on an entry, working or not, while our server could be reached
//   onFrames(side, frames, seconds)  frames drawn in time that counted
//   onOutage()                       an entry could not be fetched
//   takesFocus                       whether an entry gets the keyboard unasked
// Its members:
//   show(urls, ahead, side), select(side), focus(), pause(), stop()
//   isDeviceFit()                    whether this browser can play the medium at all
//   isServed()                       resolves to false if a failure now would be ours, not the entry's
//   suspectSide                      the side that a report is probably about, or null
export async function openPlayer(root, options = {}) {
  const { default: Player } = await import(`./${root.dataset.player}.js`);
  return new Player(root, options);
}
