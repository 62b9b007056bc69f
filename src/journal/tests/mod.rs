mod actor;
mod ledger;
