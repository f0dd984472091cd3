mod golden;
mod timelines;
