// Teaching the models, and choosing between their versions.

import { call, checkSize, Failure } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { ask, tell } from "../lib/overlays.js";
import { Action, Remote, sleep } from "../lib/remote.js";
import {
  bound,
  button,
  empty,
  failure,
  fileButton,
  heading,
  loaded,
  selectField,
  submit,
  textField,
  uploading,
} from "../lib/widgets.js";
import { moment } from "../lib/words.js";
import { isLive, jobCard } from "./jobs.js";
import { origin, versionList } from "./versions.js";

const KINDS = ["update", "install", "activate", "upgrade"]; // videos' jobs belong to their searches
const METHODS = {
  metric: "metric: quick, adjusts the comparison",
  ilgaco: "ilgaco: slow, retrains the network",
};
const [PAGE, MOST] = [10, 1000];
const [LIVE_MILLISECONDS, IDLE_MILLISECONDS] = [700, 15_000];
const AS_A_JOB = { Prefer: "respond-async" };

const archiveButton = (draft, text) =>
  fileButton(
    ".button.wide",
    [icon("upload"), h("span.name", draft.file?.name ?? text)],
    ([file]) => (draft.file = file),
    { "aria-label": text },
  );

export class UpdatesScreen {
  limit = PAGE;
  lesson = { covariate: "", method: "metric", file: null };
  bundle = { force: false, file: null };
  teaching = new Action();
  installing = new Action();
  cards = new Map();

  state = new Remote(async (signal) => (await this.#progress(signal)) ?? this.#everything(signal));

  // Ended jobs list everyone who received a sample, which is too much to read every second.
  async #progress(signal) {
    const live = this.changed ? [] : (this.state.data?.jobs.filter(isLive) ?? []);
    const now = await Promise.all(live.map((job) => call("GET", `jobs/${job.job_id}`, { signal })));
    if (!now.length || !now.every(isLive)) return null;
    const { jobs, versions } = this.state.data;
    return { jobs: jobs.map((job) => now[live.indexOf(job)] ?? job), versions };
  }

  // Versions are read after the jobs, so that none that a job names is missing.
  async #everything(signal) {
    const limit = Math.min(this.limit + 1, MOST);
    const lists = await Promise.all(
      KINDS.map((kind) => call("GET", "jobs", { query: { kind, limit }, signal })),
    );
    const jobs = lists.flat().sort((a, b) => new Date(b.created_at) - new Date(a.created_at));
    const versions = await call("GET", "models", { signal });
    this.changed = false;
    return { jobs, versions };
  }

  enter() {
    this.#watch();
  }

  leave() {
    this.watcher = null;
    this.state.stop();
  }

  async #watch() {
    const own = (this.watcher = Symbol());
    this.changed = true;
    while (this.watcher === own) {
      await this.state.load();
      await sleep(this.state.data?.jobs.some(isLive) ? LIVE_MILLISECONDS : IDLE_MILLISECONDS);
    }
  }

  drop([file]) {
    this.lesson.file = file;
  }

  #change(method, path, options) {
    return call(method, path, options).finally(() => this.watcher && this.#watch());
  }

  async #upload(path, draft, blank, onUpload) {
    const form = { ...draft };
    if (!form.file) throw new Failure("Choose the archive first.");
    checkSize(form.file, "max_update_bytes");
    await this.#change("POST", path, { form, onUpload, headers: AS_A_JOB });
    for (const name in blank) if (draft[name] === form[name]) draft[name] = blank[name];
  }

  #switch(title, verb, wanted) {
    const line = (version) =>
      h("li", h("strong", version.version), `: ${origin(version)}, ${moment(version.created_at)}`);
    ask({
      title,
      verb,
      body: () => [
        h("p", "Searches will use:"),
        h("ul", wanted.map(line)),
        h(
          "p.faint",
          "Every enrolled sample stays, and searches go on meanwhile. You can switch again later.",
        ),
      ],
      work: async () => {
        for (const { version } of wanted)
          await this.#change("POST", `models/${version}/activate`, { headers: AS_A_JOB });
      },
    });
  }

  #cancel({ job_id, kind }) {
    ask({
      title: "Stop this job?",
      verb: "Stop job",
      danger: true,
      body: () =>
        h(
          "p",
          "The model stays as it is.",
          kind === "update" && " The samples are enrolled all the same.",
        ),
      work: () => this.#change("DELETE", `jobs/${job_id}`).then(() => tell("Stopped the job.")),
    });
  }

  #jobs({ jobs, versions }) {
    const card = (job) => {
      if (!this.cards.has(job.job_id)) this.cards.set(job.job_id, {});
      const earlier = (made) =>
        versions.filter(({ version }) => made.some(({ replaced }) => replaced === version));
      return jobCard(job, versions, this.cards.get(job.job_id), {
        onCancel: () => this.#cancel(job),
        onRollBack: (made) => this.#switch("Roll back?", "Roll back", earlier(made)),
      });
    };
    const older = () => {
      this.limit += PAGE;
      this.#watch();
    };
    if (!jobs.length)
      return empty(
        "updates",
        "No updates yet",
        h(
          "p.faint",
          "When coats, bags or a new camera make people hard to find, teach Mien with samples of them.",
        ),
      );
    return h(
      "div.stack",
      h("ul.stack", { "aria-label": "Jobs" }, jobs.slice(0, this.limit).map(card)),
      jobs.length > this.limit && button("Show older", { onclick: older }),
    );
  }

  #lessonForm() {
    const { lesson, teaching } = this;
    return h(
      "form.card.stack",
      {
        onsubmit: () =>
          teaching.run((onUpload) =>
            this.#upload("incremental-update", lesson, { covariate: "", file: null }, onUpload),
          ),
      },
      h("h2", "Teach a condition"),
      h(
        "p.faint.small",
        "Send a zip or tar with a folder for each enrolled person. The samples are enrolled, and a new version is adopted only if it proves better.",
      ),
      textField("Condition", {
        ...bound(lesson, "covariate"),
        required: true,
        placeholder: "coat",
      }),
      selectField("Method", METHODS, bound(lesson, "method")),
      archiveButton(lesson, "Choose the samples"),
      failure(teaching.error),
      uploading(teaching, "Checking every file…"),
      submit("Start update", { busy: teaching.busy }),
    );
  }

  #bundleForm() {
    const { bundle, installing } = this;
    const force = h("input", {
      type: "checkbox",
      onchange: ({ target }) => (bundle.force = target.checked),
    });
    return h(
      "details.card",
      h("summary", "Install a model of your own"),
      h(
        "form.stack",
        {
          onsubmit: () =>
            installing.run((onUpload) => this.#upload("models", bundle, { file: null }, onUpload)),
        },
        h(
          "p.faint.small",
          "An archive of an exported bundle. It is first compared with the present model, on your people.",
        ),
        archiveButton(bundle, "Choose the bundle"),
        h("label.row.tight", force, "Even if it is worse"),
        failure(installing.error),
        uploading(installing, "Checking the bundle…"),
        submit("Install", { busy: installing.busy }),
      ),
    );
  }

  view() {
    const { data, error } = this.state;
    const use = (version) => this.#switch(`Use ${version.version}?`, "Switch", [version]);
    return [
      heading("Updates"),
      h(
        "div.split",
        h(
          "div.stack",
          loaded({ data, error }, (state) => this.#jobs(state)),
        ),
        h(
          "div.stack",
          this.#lessonForm(),
          data && versionList(data.versions, use),
          this.#bundleForm(),
        ),
      ),
    ];
  }
}
