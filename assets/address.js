// Keeps the address bar's query equal to the workspace. st.query_params would add a history entry for every step.

export default function () {
  let query = "";
  // Streamlit clears the query on a page change, when no new data may arrive here.
  const write = () => {
    const url = new URL(location.href);
    url.search = query;
    if (url.href !== location.href) history.replaceState(history.state, "", url);
  };
  const timer = setInterval(write, 400);
  const update = (fresh) => {
    query = fresh;
    write();
  };
  return { update, destroy: () => clearInterval(timer) };
}
