//! What can be known to be wrong with a launch contract without looking at the machine.

use std::collections::BTreeMap;

use super::launch::Contract;
use super::settings::{BackendChoice, DaskCluster, Execution, Intervention, SandboxChoice};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{ALPHA, CLAIMS, COST, ENDPOINTS, HEARTBEAT_MILLISECONDS, JOBS, SECRETS, dask};
use crate::base::phrase::Mention;
use crate::evidence::arguments::Arguments;
use crate::evidence::validate::validate_command;
use crate::ledger::claim::{Approver, ClaimId, Kind};
use crate::ledger::proposal::{PlannedClaim, kind_of, validate_text};
use crate::rules::planning;

impl Contract {
    pub fn validate(&self) -> Result<(), Flaw> {
        validate_text("hypothesis", &self.statement())?;
        if self.is_a_sweep() && (self.has_free_driver() || !self.claim.is_empty()) {
            flaw!("hypothesis", "a sweep has no driver and no further claims", "write a hypothesis");
        }
        if let Some(instruction) = self.instruction.as_deref().filter(|text| !text.trim().is_empty()) {
            validate_text("instruction", instruction)?;
        }
        for (key, amount) in [("actions", self.budget.actions), ("tokens", self.budget.tokens)] {
            if amount == 0 {
                flaw!(
                    format!("budget.{key}"),
                    "a budget of 0 {key} allows nothing",
                    "raise it, or leave it out"
                );
            }
        }
        self.validate_improve()?;
        for (key, evidence) in self.runnable() {
            let checked = if self.is_a_sweep() { Ok(()) } else { evidence.require_a_check() };
            planning::validate(&evidence).and(checked).map_err(|flaw| flaw.under(&key))?;
        }
        self.validate_hidden()?;
        self.routes().try_for_each(|(key, route)| route.validate().map_err(|flaw| flaw.under(key)))?;
        self.validate_cost()?;
        if !ALPHA.contains(&self.alpha) {
            let (least, most) = ALPHA.into_inner();
            flaw!(
                "alpha",
                "`alpha` must be from {least:e} to {most}",
                "write 0.05 for a 5% chance of any wrong statistical verdict"
            );
        }
        self.nominal_levels().try_for_each(|(key, evidence, level)| {
            planning::can_decide(evidence, level).map_err(|flaw| flaw.under(&key))
        })?;
        if self.fallback.is_some() && self.model.is_none() {
            flaw!("fallback", "there is a [fallback] and no [model]", "add [model], or rename this table");
        }
        if self.retractions == Approver::Reviewer && self.reviewer.is_none() {
            flaw!(
                "retractions",
                "`retractions` names the reviewer, and there is no [reviewer]",
                "add one, or leave retractions to the operator"
            );
        }
        if self.execution.heartbeat.0.as_millis() < HEARTBEAT_MILLISECONDS {
            flaw!(
                "execution.heartbeat",
                "each heartbeat is a synced write, so they must be {HEARTBEAT_MILLISECONDS} ms apart or more",
                "raise it"
            );
        }
        self.validate_agent()?;
        self.validate_execution()?;
        self.validate_grants()?;
        if let Some(notify) = &self.notify {
            validate_command("command", &notify.command).map_err(|flaw| flaw.under("notify"))?;
        }
        for (index, intervention) in self.intervention.iter().enumerate() {
            intervention.validate().map_err(|flaw| flaw.under(&format!("intervention.{index}")))?;
        }
        self.validate_claims()?;
        self.validate_lending()
    }

    fn validate_agent(&self) -> Result<(), Flaw> {
        let Some(agent) = &self.agent else { return Ok(()) };
        if self.model.is_some() || agent.program().trim().is_empty() {
            flaw!(
                "agent",
                "an [agent] needs a `preset` or a `command`, and takes the place of [model]",
                "give one of the two keys, and no [model]"
            );
        }
        if agent.writable.iter().any(|path| !path.starts_with('/') && !path.starts_with("~/")) {
            flaw!("agent.writable", "`writable` holds a relative path", "start each with / or ~/");
        }
        if let Some(script) = agent.relative_script() {
            flaw!(
                "agent.command",
                "an agent starts in a private folder, where there is no `{script}`",
                "name the script by its whole path, starting with /"
            );
        }
        agent.validate_lengths().map_err(|flaw| flaw.under("agent"))
    }

    fn validate_execution(&self) -> Result<(), Flaw> {
        if !(1..=JOBS).contains(&self.execution.jobs()) {
            flaw!(
                "execution.jobs",
                "`jobs` must be from 1 to {JOBS}",
                "give the number of trials that may run at once"
            );
        }
        if let Some(name) =
            self.execution.data.keys().find(|name| ClaimId::try_from((*name).clone()).is_err())
        {
            flaw!(
                format!("execution.data.{name}"),
                "`{name}` cannot be a data set's name",
                "use letters, digits, `_` and `-`"
            );
        }
        if let Some(option) = self.execution.slurm.options.iter().find(|option| !option.starts_with("--")) {
            flaw!(
                "execution.slurm.options",
                "`{option}` is not a long option of sbatch",
                "write each as one word, like \"--constraint=avx512\""
            );
        }
        self.validate_dask()?;
        Arguments::default()
            .add_variables(&self.execution.env, |text| text.len() as u64)
            .map_err(|flaw| flaw.under("execution"))
    }

    fn validate_dask(&self) -> Result<(), Flaw> {
        let DaskCluster { scheduler, scheduler_file, hosts, .. } = &self.execution.dask;
        let ways = [scheduler.is_some(), scheduler_file.is_some(), !hosts.is_empty()];
        let ways = ways.into_iter().filter(|is_given| *is_given).count();
        if ways > 1 || ways == 0 && self.execution.backend == BackendChoice::Dask {
            flaw!(
                if ways == 0 { "execution.backend" } else { "execution.dask" },
                "[execution.dask] needs just one of `scheduler`, `scheduler_file` and `hosts`",
                "name a running scheduler, or machines that `ssh` reaches, as in hosts = [\"ada\", \"bohr\"]"
            );
        }
        if hosts.len() > dask::HOSTS {
            let most = dask::HOSTS;
            flaw!(
                "execution.dask.hosts",
                "`hosts` has more than {most} entries",
                "start so large a cluster with Dask's own tools, and give its `scheduler`"
            );
        }
        for (at, host) in hosts.iter().enumerate() {
            let is_odd = |c: char| c.is_whitespace() || c.is_control() || c == ',';
            if host.is_empty() || host.starts_with('-') || host.contains(is_odd) {
                flaw!(
                    "execution.dask.hosts",
                    "`{host}` is no name for `ssh`",
                    "give each its own entry, such as \"ada\" or \"me@ada\"; ports and keys go into ~/.ssh/config"
                );
            }
            if hosts[..at].contains(host) {
                flaw!(
                    "execution.dask.hosts",
                    "`{host}` is listed twice",
                    "list it once; all its cores are used"
                );
            }
        }
        Ok(())
    }

    /// `secrets` and `connect` must stay with the operator's own code.
    fn validate_grants(&self) -> Result<(), Flaw> {
        let Execution { secrets, connect, sandbox, env, .. } = &self.execution;
        let is_edited = self.improve.as_ref().is_some_and(|improve| !improve.editable.is_empty());
        for (name, entries, most) in
            [("secrets", secrets.len(), SECRETS), ("connect", connect.len(), ENDPOINTS)]
        {
            let key = format!("execution.{name}");
            if entries > most {
                flaw!(key, "`{name}` has more than {most} entries", "keep those that the program needs");
            }
            if entries > 0 && (is_edited || self.pinned().next().is_none()) {
                flaw!(
                    key,
                    "`{name}` never reaches code that a driver writes or edits",
                    "remove it, or write the [evidence] yourself and leave `editable` out"
                );
            }
        }
        if !secrets.is_empty() && *sandbox == SandboxChoice::None && self.has_free_driver() {
            flaw!(
                "execution.secrets",
                "with sandbox = \"none\" a driver could read the secrets",
                "use a sandbox"
            );
        }
        let is_a_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if !secrets.iter().all(|name| is_a_name(name)) {
            flaw!(
                "execution.secrets",
                "`secrets` holds something that is not a variable's name",
                "write only names, like [\"API_TOKEN\"], and export their values in your shell"
            );
        }
        let is_given = |name: &&String| {
            env.contains_key(*name) || self.pinned().any(|(_, own)| own.env.contains_key(*name))
        };
        if let Some(name) = secrets.iter().find(is_given) {
            flaw!("execution.secrets", "`{name}` is in both `secrets` and `env`", "take it out of `env`");
        }
        Ok(())
    }

    fn validate_improve(&self) -> Result<(), Flaw> {
        let Some(improve) = &self.improve else { return Ok(()) };
        let Some(evidence) = &self.evidence else {
            flaw!(
                "improve",
                "[improve] has no program to score",
                "add an [evidence] table with its `command`"
            );
        };
        let depends_on_root = |claim: &PlannedClaim| {
            let borrows = claim.evidence.as_ref().and_then(|own| own.trials_of.as_ref());
            borrows.is_some_and(|lender| lender.claim() == "root")
        };
        if let Some(index) = self.claim.iter().position(depends_on_root) {
            flaw!(
                format!("claim.{index}.evidence.trials_of"),
                "under [improve] the root's trials are races, which favour what they keep",
                "put the check in the root's `expect`, or give this claim a `command`"
            );
        }
        improve.validate(evidence)
    }

    fn validate_hidden(&self) -> Result<(), Flaw> {
        if self.hidden.is_empty() {
            return Ok(());
        }
        if self.execution.sandbox == SandboxChoice::None {
            flaw!(
                "hidden",
                "with sandbox = \"none\" any command could read the hidden files",
                "use a sandbox, or remove `hidden`"
            );
        }
        // A follow-up has no pinned evidence, and still hides what the campaign before it did.
        let is_a_drivers = self.has_free_driver() && self.pinned().next().is_none();
        if !is_a_drivers && self.pinned().all(|(_, evidence)| evidence.judge.is_none()) {
            flaw!(
                "hidden",
                "only the `judge` of pinned evidence gets the hidden files, and there is none",
                "add a `judge` to [evidence], or remove `hidden`"
            );
        }
        let editable = self.improve.iter().flat_map(|improve| &improve.editable);
        for (index, hidden) in self.hidden_inputs() {
            if let Some(other) = editable.clone().find(|own| own.is_within(hidden) || hidden.is_within(own)) {
                let both = if other.is_within(hidden) { other } else { hidden };
                flaw!(
                    format!("hidden.{index}"),
                    "`{both}` is both hidden and editable, and a driver reads what it edits",
                    "take it out of `hidden` or of `editable`"
                );
            }
        }
        Ok(())
    }

    fn validate_cost(&self) -> Result<(), Flaw> {
        let Some(cost) = self.budget.cost else { return Ok(()) };
        if !(cost > 0.0 && cost <= COST) {
            flaw!(
                "budget.cost",
                "`cost` must be above 0, and at most {COST}",
                "give it in the currency of the prices"
            );
        }
        if let Some((key, _)) = self.routes().find(|(_, route)| route.price.is_none()) {
            flaw!(
                "budget.cost",
                "[{key}] has no `price`, so its cost is unknown and no cost budget could bind",
                [
                    "give it price = { input = ..., output = ... } for a million tokens",
                    Mention::CommandLineOnly(", or --price"),
                    "; zeros if it is free"
                ]
            );
        }
        if self.agent.is_some() || self.routes().next().is_none() {
            flaw!(
                "budget.cost",
                "only a [model] or a [reviewer] has a `price`, so no cost budget could bind this campaign",
                "remove `cost`, and bound it by `tokens`, `actions` or `wall`"
            );
        }
        Ok(())
    }

    fn validate_claims(&self) -> Result<(), Flaw> {
        if self.claim.len() >= CLAIMS {
            flaw!(
                "claim",
                "a campaign holds at most {CLAIMS} claims",
                "split the plan into several campaigns"
            );
        }
        let mut ids = std::collections::BTreeSet::from(["root"]);
        if let Some(index) = self.claim.iter().position(|claim| !ids.insert(claim.id.as_str())) {
            let id = &self.claim[index].id;
            flaw!(format!("claim.{index}.id"), "the id `{id}` is taken", "give each claim an id of its own");
        }
        // Parents may come after their children, so the claims are walked from the root down.
        let mut children: BTreeMap<&ClaimId, Vec<usize>> = BTreeMap::new();
        self.claim
            .iter()
            .enumerate()
            .for_each(|(index, claim)| children.entry(&claim.parent).or_default().push(index));
        let root = ClaimId::root();
        let mut known = std::collections::VecDeque::from([(&root, Kind::Scientific)]);
        while let Some((parent, kind)) = known.pop_front() {
            for index in children.remove(parent).unwrap_or_default() {
                let claim = &self.claim[index];
                let kind =
                    kind_of(&claim.proposal(), kind).map_err(|flaw| flaw.under(&format!("claim.{index}")))?;
                let only_measures = claim.evidence.as_ref().is_some_and(|evidence| evidence.only_measures());
                if only_measures && !(claim.relation.may_be_measured() && kind == Kind::Scientific) {
                    let id = &claim.id;
                    flaw!(
                        format!("claim.{index}.evidence"),
                        "`{id}` only measures, and its parent waits for a verdict on it",
                        "give it a check to decide, or the relation `alternate`"
                    );
                }
                known.push_back((&claim.id, kind));
            }
        }
        if let Some(first) = children.into_values().flatten().min() {
            let id = &self.claim[first].id;
            let parent = &self.claim[first].parent;
            flaw!(
                format!("claim.{first}.parent"),
                "the parent `{parent}` of `{id}` is not a claim below the root",
                "use `root` or the id of another [[claim]]"
            );
        }
        Ok(())
    }
}

impl Intervention {
    fn validate(&self) -> Result<(), Flaw> {
        if self.at_action.is_some() == self.at_elapsed.is_some() {
            flaw!("at_action", "an intervention needs one time", "give either `at_action` or `at_elapsed`");
        }
        if self.advice.is_none() && !self.pause {
            flaw!("advice", "this intervention does nothing", "give `advice`, or set `pause = true`");
        }
        self.advice.as_ref().map_or(Ok(()), |advice| validate_text("advice", advice))
    }
}
