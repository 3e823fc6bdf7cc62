//! What the dashboard knows, and which screen it is on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ratatui::widgets::TableState;

use super::background::Background;
use super::command::Screen;
use super::detail::{self, Detail};
use super::feed::{self, CampaignNews};
use super::form::Form;
use super::output_feed::OutputWanted;
use super::palette::Palette;
use crate::base::error::Error;
use crate::base::text::literal;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::tree::{self, TreeRow};
use crate::view::runs::history::{self, ListedCampaign};

pub enum Overlay {
    Palette(Palette),
    Jump,
    /// Whether to cancel the campaign in this directory.
    Confirm(PathBuf),
}

/// Slow work whose result is a page.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    Doctor,
    Leaderboard,
}

/// Inert lines to read.
#[derive(Default)]
pub struct Page {
    pub title: &'static str,
    pub lines: Vec<String>,
    pub scroll: usize,
    /// Whether Enter carries out the form that it reviews.
    pub launches: bool,
    /// What it waits for, if its lines are still being found.
    pub awaits: Option<Lookup>,
    /// The trial whose output it follows, if it does.
    pub output: Option<Arc<OutputWanted>>,
}

impl Page {
    pub fn new(title: &'static str, lines: Vec<String>) -> Self {
        Self { title, lines, ..Self::default() }
    }

    pub fn awaiting(title: &'static str, lookup: Lookup) -> Self {
        Self { awaits: Some(lookup), ..Self::new(title, vec!["Looking…".to_owned()]) }
    }

    /// Takes the result of `lookup`, unless the reader has gone on to another page.
    pub fn fill(&mut self, lookup: Lookup, lines: Vec<String>) {
        if self.awaits == Some(lookup) {
            self.lines = lines;
        }
    }
}

#[derive(Default)]
pub struct OpenClaim {
    pub id: String,
    pub detail: Option<Detail>,
    pub plot: usize,
    pub scroll: usize,
    /// The claim as it was when its detail was last asked for.
    asked_at: Option<ClaimView>,
    is_loading: bool,
}

/// The campaign that is being looked at.
#[derive(Default)]
pub struct OpenCampaign {
    pub dir: PathBuf,
    pub name: String,
    pub reading: Option<Arc<CampaignNews>>,
    /// The selections among the hypotheses and among their validation claims, and which has the keys.
    pub panels: [TableState; 2],
    pub focus: usize,
    pub ledger: TableState,
    pub claim: OpenClaim,
    pub tab: usize,
    /// How many lines above the newest the inspector stands.
    pub rewind: usize,
    /// The feed runs for as long as this lives.
    wanted: Arc<()>,
}

fn is_hypothesis(claim: &ClaimView) -> bool {
    claim.kind == "scientific"
}

impl OpenCampaign {
    pub fn claims(&self) -> &[ClaimView] {
        self.reading.as_ref().map_or(&[], |reading| &reading.snapshot.claims)
    }

    /// The hypotheses, and the validation claims that serve the selected one or, being orphans, none.
    pub fn trees(&self) -> [Vec<TreeRow<'_>>; 2] {
        let hypotheses = tree::branches(self.claims(), is_hypothesis);
        let selected =
            hypotheses.get(self.panels[0].selected().unwrap_or(0)).map(|branch| branch.claim.id.as_str());
        let mut owners: BTreeMap<&str, &str> = BTreeMap::new();
        for TreeRow { claim, .. } in tree::branches(self.claims(), |_| true) {
            let owner = if is_hypothesis(claim) {
                Some(claim.id.as_str())
            } else {
                claim.parent_id.as_deref().and_then(|id| owners.get(id).copied())
            };
            owners.extend(owner.map(|owner| (claim.id.as_str(), owner)));
        }
        let serves = |claim: &ClaimView| {
            !is_hypothesis(claim)
                && owners.get(claim.id.as_str()).is_none_or(|owner| Some(*owner) == selected)
        };
        [hypotheses, tree::branches(self.claims(), serves)]
    }
}

pub struct App {
    pub root: PathBuf,
    pub background: Background<Self>,
    /// The screens that Esc goes back through; the last is shown.
    trail: Vec<Screen>,
    pub overlay: Option<Overlay>,
    pub campaigns: Option<Vec<ListedCampaign>>,
    pub home: TableState,
    pub campaign: Option<OpenCampaign>,
    pub form: Form,
    /// The names of the capabilities that work here, once they are known.
    pub capabilities: Option<String>,
    pub page: Page,
    pub theme: usize,
    pub notice: Option<String>,
    pub is_leaving: bool,
}

impl App {
    pub fn new(dir: &Path, background: Background<Self>) -> Self {
        let is_campaign = history::is_campaign(dir);
        let above = || dir.canonicalize().ok().and_then(|dir| dir.parent().map(Path::to_owned));
        let root = is_campaign.then(above).flatten().unwrap_or(dir.to_owned());
        feed::list(&background, root.clone(), Self::show_campaigns);
        let mut app = Self {
            root,
            background,
            trail: vec![Screen::Home],
            overlay: None,
            campaigns: None,
            home: TableState::new(),
            campaign: None,
            form: Form::launch(),
            capabilities: None,
            page: Page::default(),
            theme: 0,
            notice: None,
            is_leaving: false,
        };
        if is_campaign {
            app.open(dir.canonicalize().unwrap_or(dir.to_owned()));
            app.go(Screen::Run);
        }
        app
    }

    pub fn screen(&self) -> Screen {
        self.trail.last().copied().unwrap_or(Screen::Home)
    }

    pub fn go(&mut self, screen: Screen) {
        if let Some(at) = self.trail.iter().position(|earlier| *earlier == screen) {
            self.trail.truncate(at);
        }
        self.trail.push(screen);
    }

    pub fn back(&mut self) {
        self.trail.truncate(self.trail.len().saturating_sub(1).max(1));
    }

    /// There is one page, so an earlier one must not stay in the trail below the next.
    pub fn leave_page(&mut self) {
        self.trail.retain(|screen| *screen != Screen::Page);
    }

    pub fn read(&mut self, page: Page) {
        self.page = page;
        self.notice = None;
        self.go(Screen::Page);
    }

    /// The campaign that a command is for: the selected one at home, and else the open one.
    pub fn target(&mut self) -> Option<PathBuf> {
        let selected =
            self.campaigns.as_ref().and_then(|entries| entries.get(self.home.selected().unwrap_or(0)));
        let open = self
            .campaign
            .as_ref()
            .filter(|_| self.trail.len() > 1 && !matches!(self.trail[1], Screen::Page | Screen::Form));
        let dir = open.map(|campaign| campaign.dir.clone()).or(selected.map(|entry| entry.dir.clone()));
        self.notice = dir.is_none().then(|| "there is no campaign yet; n starts one".to_owned());
        dir
    }

    pub fn open(&mut self, dir: PathBuf) {
        if self.campaign.as_ref().is_none_or(|campaign| campaign.dir != dir) {
            let campaign = OpenCampaign {
                name: literal(&history::name(&self.root, &dir)),
                dir,
                ..OpenCampaign::default()
            };
            feed::follow(
                &self.background,
                campaign.dir.clone(),
                Arc::downgrade(&campaign.wanted),
                |app, reading| match reading {
                    Ok(reading) => app.show(reading),
                    Err(error) => app.fail_to_open(&error),
                },
            );
            self.campaign = Some(campaign);
            self.trail.truncate(1);
        }
        self.trail.retain(|screen| !matches!(screen, Screen::Page | Screen::Form));
        if self.trail.len() == 1 {
            self.trail.push(Screen::Run);
        }
    }

    fn fail_to_open(&mut self, error: &Error) {
        self.campaign = None;
        self.go(Screen::Home);
        self.read(Page::new("Cannot be opened", error.explained().lines().map(literal).collect()));
    }

    /// A new campaign at the top of the list must not move the selection to another one.
    fn show_campaigns(&mut self, entries: Vec<ListedCampaign>) {
        let selected = self.campaigns.as_ref().and_then(|old| old.get(self.home.selected()?));
        self.home.select(
            selected.and_then(|old| entries.iter().position(|entry| entry.dir == old.dir)).or(Some(0)),
        );
        self.campaigns = Some(entries);
    }

    fn show(&mut self, reading: Arc<CampaignNews>) {
        let earlier =
            self.campaign.as_mut().and_then(|campaign| campaign.reading.replace(Arc::clone(&reading)));
        if earlier.is_some_and(|earlier| earlier.snapshot.phase != reading.snapshot.phase) {
            self.notice = None;
        }
        self.load_detail();
    }

    pub fn open_claim(&mut self, id: String) {
        if let Some(campaign) = &mut self.campaign {
            campaign.claim = OpenClaim { id, ..OpenClaim::default() };
            let dir = campaign.dir.clone();
            self.open(dir);
            self.go(Screen::Claim);
            self.load_detail();
        }
    }

    fn load_detail(&mut self) {
        let Some(campaign) = self.campaign.as_mut().filter(|_| self.trail.contains(&Screen::Claim)) else {
            return;
        };
        let now = campaign.claims().iter().find(|claim| claim.id == campaign.claim.id).cloned();
        if campaign.claim.is_loading || now == campaign.claim.asked_at {
            return;
        }
        campaign.claim.asked_at = now;
        campaign.claim.is_loading = true;
        let dir = campaign.dir.clone();
        let id = campaign.claim.id.clone();
        self.background.spawn(move |background| {
            let detail = detail::read(&dir, &id).unwrap_or_else(|error| Detail {
                facts: vec![("no plot", error.to_string())],
                ..Detail::default()
            });
            background.send(move |app| {
                if let Some(campaign) = app
                    .campaign
                    .as_mut()
                    .filter(|campaign| (&campaign.dir, &campaign.claim.id) == (&dir, &id))
                {
                    campaign.claim.detail = Some(detail);
                    campaign.claim.is_loading = false;
                    app.load_detail();
                }
            });
        });
    }
}
