//! A rollout's standing, in sentences.

use fleetyard_api::{Fleet, RolloutPhase, RolloutStatus, TemplateRecord};

use super::{
    canary_steps, crashes_of, ended_well,
    evidence::{ASSUMED_RATE, Sample},
};

/// Says what is being done about a template that has failed its probation, and why.
pub fn verdict(fleet: &Fleet, rollout: &RolloutStatus) -> Option<String> {
    let consequence = match rollout.phase {
        RolloutPhase::Held if fleet.recreates() => {
            "the new template crashes, and goes on serving because the strategy is Recreate"
        }
        RolloutPhase::Held => {
            "the new template is held because it crashes, and the last good one serves"
        }
        RolloutPhase::Crashing => {
            "the template crashes, and goes on serving because there is none to go back to"
        }
        RolloutPhase::Canary | RolloutPhase::Probation | RolloutPhase::Proven => return None,
    };
    Some(format!("{consequence}: {}", comparison(rollout)))
}

pub fn canary_step(fleet: &Fleet, rollout: &RolloutStatus) -> Option<String> {
    let steps = canary_steps(fleet);
    let step = steps
        .get(rollout.steps_done as usize)
        .filter(|_| rollout.phase == RolloutPhase::Canary)?;
    Some(format!(
        "canary step {} of {}: the new template gets {}% of new matches, and {} of {} have ended well",
        rollout.steps_done + 1,
        steps.len(),
        step.percent,
        ended_well(rollout)
            .saturating_sub(rollout.well_before_step)
            .min(step.matches),
        step.matches,
    ))
}

pub fn comparison(rollout: &RolloutStatus) -> String {
    let present = record(&rollout.present);
    match &rollout.last_good {
        Some(good) if crashes_of(good).is_telling() => {
            format!("{present}; with the last good template, {}", record(good))
        }
        Some(good) => format!(
            "{present}; with the last good template, {}, which is too few to tell, so {:.0}% is assumed",
            record(good),
            100.0 * ASSUMED_RATE
        ),
        None => present,
    }
}

pub fn crash_rate(record: &TemplateRecord) -> String {
    format!("{:.1}%", 100.0 * Sample::rate(crashes_of(record))).replace(".0%", "%")
}

fn record(record: &TemplateRecord) -> String {
    let matches = format!(
        "{} of {} matches crashed ({})",
        record.crashes,
        record.matches,
        crash_rate(record)
    );
    match record.idle_deaths {
        0 => matches,
        deaths => format!(
            "{matches} and {deaths} of {} Ready servers died idle",
            record.readied.max(deaths)
        ),
    }
}
