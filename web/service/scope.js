// Which of a service's windows the page shows. It lives in the address, beside the viewer's own state.
import { searchFromState, stateFromSearch } from '../model/state.js';
import { recordAddress } from '../ui/history.js';
import { metricOf, SERVICE_FIELDS, spanOf, timesOf } from './model.js';

/** @import { Interval } from '../model/state.js' */
/** @import { Service, ServiceState } from './model.js' */

export class Scope {
  /** @param {Service} service @param {() => void} onChange */
  constructor(service, onChange) {
    this.service = service;
    this.onChange = onChange;
    this.state = this.#read();
    addEventListener('popstate', () => {
      this.state = this.#read();
      onChange();
    });
  }

  #read() {
    return /** @type {ServiceState} */ (stateFromSearch(location.search, SERVICE_FIELDS));
  }

  /** @param {Partial<ServiceState>} changes */
  set(changes) {
    this.state = { ...this.state, ...changes };
    const address = new URL(location.href);
    address.search = searchFromState(this.state, SERVICE_FIELDS);
    if (address.href !== location.href) recordAddress(address);
    this.onChange();
  }

  /** @param {string} pair KEY=VALUE */
  addLabel(pair) {
    if (!this.state.label.includes(pair)) this.set({ label: [...this.state.label, pair] });
  }

  get times() {
    return timesOf(this.state, this.service);
  }

  get metric() {
    return metricOf(this.state, this.service);
  }

  /** The labels that have more than one value. */
  get splittingKeys() {
    return Object.keys(this.service.labels).filter((key) => this.service.labels[key].length > 1);
  }

  /** What the server needs to find the windows. @param {Interval} times */
  paramsFor(times) {
    const { service, metric, state } = this;
    return {
      service: service.name,
      span: spanOf(times),
      label: state.label,
      metric: metric.name,
      by: 'second',
    };
  }
}
