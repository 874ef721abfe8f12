for (const player of document.querySelectorAll(".player")) {
  const places = JSON.parse(player.dataset.places);
  const slider = player.querySelector("input");
  const button = player.querySelector("button");
  let timer = null;

  const show = (step) => {
    slider.value = step;
    player.style.setProperty("--step", step);
    player.style.setProperty("--place", `${places[step]}%`);
    for (const text of player.querySelectorAll("[data-readings]")) {
      text.textContent = JSON.parse(text.dataset.readings)[step];
    }
  };
  const advance = () => show((slider.valueAsNumber + 1) % places.length);
  const play = (on) => {
    clearInterval(timer);
    timer = on ? setInterval(advance, Math.max(80, 3000 / places.length)) : null;
    button.textContent = on ? "Pause" : "Play";
  };

  button.addEventListener("click", () => play(timer === null));
  slider.addEventListener("input", () => {
    play(false);
    show(slider.valueAsNumber);
  });
  for (const plot of player.querySelectorAll("svg")) {
    plot.addEventListener("click", (event) => {
      const box = plot.getBoundingClientRect();
      const clicked = (100 * (event.clientX - box.left)) / box.width;
      const distances = places.map((place) => Math.abs(place - clicked));
      play(false);
      show(distances.indexOf(Math.min(...distances)));
    });
  }
  show(0);
}
