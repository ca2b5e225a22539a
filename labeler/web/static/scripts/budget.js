// Opens the budget's form with what the forecast asks for by now.

const form = document.getElementById("budget-form");
form?.addEventListener("beforetoggle", ({ newState }) => {
  const advised = form.querySelector("[data-budget]")?.dataset.budget;
  if (newState === "open" && advised) document.getElementById("new-budget").value = advised;
});
